"""The tags of a TableModel and of its parts."""

TAGS = {
    "column": "occamkit.tables:Column",
    "read_options": "occamkit.tables:ReadOptions",
    "table_model": "occamkit.workflow:TableModel",
    "table_average": "occamkit.workflow._predictors:Average",
    "table_candidate_result": "occamkit.workflow:CandidateResult",
    "table_category_feature": "occamkit.workflow._features:CategoryFeature",
    "table_encoder": "occamkit.workflow._encoder:Encoder",
    "table_ensemble": "occamkit.workflow._ensemble:Ensemble",
    "table_frequencies": "occamkit.workflow._predictors:Frequencies",
    "table_held_out": "occamkit.workflow:HeldOut",
    "table_landmark_classifier": "occamkit.workflow._predictors:LandmarkClassifier",
    "table_link": "occamkit.workflow._ensemble:Link",
    "table_member": "occamkit.workflow._ensemble:Member",
    "table_number_feature": "occamkit.workflow._features:NumberFeature",
    "table_target": "occamkit.workflow._target:Target",
    "table_plausibility": "occamkit.workflow._plausibility:Plausibility",
    "table_insights": "occamkit.workflow.insights:Insights",
    "table_importance": "occamkit.workflow.insights:Importance",
    "table_effect": "occamkit.workflow.insights:Effect",
    "table_odd_row": "occamkit.workflow.insights:OddRow",
}

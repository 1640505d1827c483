# Zensical builds the manual from this file. Its TOML form has no null, which docstring_style needs.
site_name: occamkit
site_description: Predictions that say how sure they are.
site_dir: build/site
# With .html links and no web fonts, the site opens from disk with no network.
use_directory_urls: false

theme:
  font: false
  palette:
    primary: blue grey
    accent: deep orange
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs]
extra_css: [_site/style.css]

markdown_extensions:
  - def_list
  - pymdownx.highlight
  - pymdownx.snippets:
      check_paths: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [dataclasses, scripts/plain_docstrings.py]
            docstring_style: null
            filters: public
            heading_level: 2
            group_by_category: false
            inherited_members: true
            line_length: 90
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - Choosing a model: choosing.md
      - Glossary: glossary.md
      - Gallery: gallery.md
      - Methods of the lectures: lectures.md
  - Tutorials:
      - The command line: tutorials/command-line.md
      - Python: tutorials/python.md
      - The next experiment: tutorials/next-experiment.md
      - A reliability test: tutorials/reliability.md
      - A field trial: tutorials/field-trial.md
      - A forecast: tutorials/forecast.md
      - A screening rule: tutorials/screening-rule.md
      - A maintenance policy: tutorials/maintenance-policy.md
  - Command line:
      - Commands: command-line.md
      - In a browser: serve.md
      - The JSON API: json-api.md
      - Tables: tables.md
      - Inputs and warnings: inputs.md
      - TableModel: table-model.md
      - Groups and time: groups-and-time.md
      - Limits, lifetimes, counts and grades: kinds.md
      - Several targets: several-targets.md
      - Images as inputs: image-inputs.md
      - Weights, errors and bounds: measurements.md
      - With scikit-learn: scikit-learn.md
      - The report: report.md
      - Explain a row: explain.md
      - Equations: equation.md
      - Compare: compare.md
      - Design: design.md
      - Suggest: suggest.md
      - Embed: embed.md
      - Policy: policy.md
  - Models:
      - Linear:
          - Linear regression: regression.md
          - Logistic regression: logistic.md
          - Other classifiers: classifiers.md
          - Basis functions: basis.md
      - Kernel machines:
          - Kernels: kernels.md
          - GP regression: gaussian-processes.md
          - GP classification: gp-classification.md
          - Support vector machines: svm.md
          - Relevance vector machines: rvm.md
          - Smoothing: smoothing.md
      - Latent variables:
          - PCA: pca.md
          - Probabilistic PCA: probabilistic-pca.md
          - GP-LVM: gplvm.md
      - Networks:
          - Multilayer perceptrons: mlp.md
          - Training with torch: neural-networks.md
          - Images: images.md
          - Detection, segmentation, pose: vision.md
          - Sequences: sequences.md
      - Generalised models: generalized.md
      - Comparing models: selection.md
  - Decisions and control:
      - Decisions and calibration: decisions.md
      - Planning: planning.md
      - Learning from a log: lspi.md
      - Learning while acting: online-learning.md
      - Gymnasium: gymnasium.md
      - Rollouts: rollouts.md
      - Games: games.md
      - Algorithm selection: algorithm-selection.md
  - Reference:
      - Distributions and scores: distributions.md
      - The model file: model-file.md
      - Larger than memory: scale.md
      - Running on a cluster: cluster.md
      - API:
          - api/index.md
          - occamkit: api/occamkit.md
          - basis: api/basis.md
          - calibration: api/calibration.md
          - cli: api/cli.md
          - decision: api/decision.md
          - distributions: api/distributions.md
          - errors: api/errors.md
          - gp: api/gp.md
          - inference: api/inference.md
          - kernels: api/kernels.md
          - latent: api/latent.md
          - linear: api/linear.md
          - metrics: api/metrics.md
          - mlp: api/mlp.md
          - modelfile: api/modelfile.md
          - nn: api/nn.md
          - plots: api/plots.md
          - report: api/report.md
          - rl: api/rl.md
          - rl.domains: api/rl.domains.md
          - rvm: api/rvm.md
          - selection: api/selection.md
          - smoothing: api/smoothing.md
          - svm: api/svm.md
          - tables: api/tables.md
          - workflow: api/workflow.md
  - Project:
      - Changelog: changelog.md
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
      - Contributing: contributing.md

"""Prepare the source for the API reference. Its docstrings are plain text, not Markdown."""

import re
from typing import Any

import griffe

_ENTRY = re.compile(r"(\*{0,2}\w+(?:, \w+)*|State|Actions?)(?: : (.*))?")
_CODE_OR_MARKUP = re.compile(r"`[^`]*`|[*_\[<]")


def _escape(line: str) -> str:
    def plain(found: re.Match[str]) -> str:
        return found[0] if len(found[0]) > 1 else f"&#{ord(found[0])};"

    return _CODE_OR_MARKUP.sub(plain, line)


def _paragraph(text: str) -> str:
    """Turn a heading bold, and each `name : meaning` into an item. Keep indented formulas."""
    if example := re.search(r"^>>> ", text, re.MULTILINE):
        before, code = text[: example.start()], text[example.start() :]
        return f"{_paragraph(before)}\n\n```pycon\n{code}\n```"
    if text.startswith("    "):
        return text
    lines, in_section, in_entry = [], False, False
    if heading := re.match(r"(.*)\n-{3,}\n", text):
        lines, text, in_section = [f"**{heading[1]}**"], text[heading.end() :], True
    for line in text.splitlines():
        entry = _ENTRY.fullmatch(line)
        if entry and (entry[2] or in_section):
            lines += ["", f"`{entry[1]}`", f":   {_escape(entry[2] or '')}"]
            in_entry = True
        elif in_entry and line.startswith(" "):
            # A capital begins the meaning, after a line that gave only the type.
            after_type = lines[-1][0] == ":" and lines[-1][-1] != "." and line.strip()[0].isupper()
            lines.append(f"    {'— ' * after_type}{_escape(line.strip())}")
        elif line.startswith("    "):
            lines.append(f"<br>`{line.strip().replace('`', '')}`<br>")
        else:
            lines += [""] * (in_entry or len(lines) == in_section) + [_escape(line)]
            in_entry = False
    return "\n".join(lines)


class PlainDocstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = "\n\n".join(map(_paragraph, obj.docstring.value.split("\n\n")))

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        """Drop bare attributes: the signature and the docstring name those that matter."""
        cls.members.pop("__post_init__", None)  # The handler takes it for a public method.
        for name, member in list(cls.members.items()):
            if not member.is_alias and member.is_attribute and "property" not in member.labels:
                del cls.members[name]

    def on_module(self, *, mod: griffe.Module, **_: Any) -> None:
        """Show a name such as `rl.batch.LSPI` once, where it is usually imported from."""
        if mod.exports and mod.path.count(".") > 1:
            above = {str(name) for name in mod.parent.exports or ()} - {mod.name}
            mod.exports = [name for name in mod.exports if str(name) not in above]

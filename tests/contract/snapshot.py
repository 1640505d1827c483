"""The record of the names, signatures, commands and flags that the user docs show.

`python -m tests.contract.snapshot` adds what is new. It never removes or changes a promise: edit
the record for that, and give the upgrade step in CHANGELOG.md.
"""

import ast
import enum
import inspect
import keyword
import re
import sys
from inspect import Parameter
from pathlib import Path

import typer

from occamkit.cli import app

from . import shown
from .discovery import lacks_its_extra, public_names

RECORD = Path(__file__).with_name("public_names.txt")
_OPERATORS = re.compile(r"__(call|len|iter|getitem|contains|r?(add|sub|mul|matmul|pow))__")
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class _Text(str):
    """A default that prints as itself."""

    __repr__ = str.__str__


def _default(value):
    """Spell a default alike in every version of Python and of the libraries."""
    if value is Parameter.empty:
        return value
    if isinstance(value, enum.Enum):
        value = value.value
    if type(value) in (tuple, list):
        return _Text(type(value)(map(_default, value)))
    if value is None or type(value) in (bool, int, float, str):
        return _Text(repr(value))
    if isinstance(value, Path):
        return _default(value.as_posix())
    if repr(value) == "<factory>":
        return _Text("factory")
    return _Text(getattr(value, "__name__", type(value).__name__))


def _spell(parameters):
    plain = [Parameter(p.name, p.kind, default=_default(p.default)) for p in parameters]
    return str(inspect.Signature(plain))


def _ours(value):
    return getattr(value, "__module__", "").partition(".")[0] == "occamkit"


def _signature(value):
    """Return the arguments of a function or class in brackets, and nothing for other values."""
    if inspect.isclass(value):
        # Protocols, enumerations and exceptions get theirs from Python, whose versions differ.
        callable_ = _ours(value.__init__) or hasattr(value, "_fields")
    else:
        callable_ = callable(value) and inspect.isroutine(inspect.unwrap(value))
    try:
        return _spell(inspect.signature(value).parameters.values()) if callable_ else ""
    except ValueError:
        return ""


def members(cls, inherited):
    """Return each public method and property. Those of other libraries count if `inherited`."""
    found = {}
    for name in dir(cls):
        owner = next((base for base in cls.__mro__ if name in vars(base)), None)
        if owner is None or (name.startswith("_") and not _OPERATORS.fullmatch(name)):
            continue
        # scikit-learn writes its `set_*_request` methods into our classes.
        if inherited or (_ours(owner) and not re.fullmatch(r"set_\w+_request", name)):
            found[name] = re.sub(r"^\(self\b(, /)?(, )?", "(", _signature(getattr(cls, name)))
    return found


def commands(application):
    """Return each command as a function: its arguments are positional, and its flags keywords."""
    top, found = typer.main.get_command(application), {}
    for name, command in {"": top, **top.commands}.items():
        name, parameters = f"occamkit {name}".strip(), []
        for given in command.params:
            default = Parameter.empty if given.required else given.default
            flag = given.param_type_name == "option"
            for spelling in [*given.opts, *given.secondary_opts]:
                word = spelling.lstrip("-").replace("-", "_")
                word += "_" * keyword.iskeyword(word)
                kind = Parameter.KEYWORD_ONLY if flag else Parameter.POSITIONAL_ONLY
                parameters.append(Parameter(word, kind, default=default))
        found[name] = _spell(sorted(parameters, key=lambda parameter: parameter.kind))
    return found


def exported_api():
    """Return the signature of every command, exported name and member."""
    found = commands(app)
    for name, value in public_names():
        found[name] = _signature(value)
        if inspect.isclass(value) and _ours(value):
            found |= {f"{name}.{key}": text for key, text in members(value, True).items()}
    return found


def shown_api(names, pages):
    """Return the signatures of those (name, object) pairs, and their members, that pages show.

    An object counts under its shortest path, and any other that a page spells out. A member
    counts under the topmost class that has it.
    """
    found, classes, seen = {}, {}, set()
    for name, value in sorted(names, key=lambda pair: pair[0].count(".")):
        is_first = id(value) not in seen and not inspect.ismodule(value)
        seen.add(id(value))
        if (is_first and shown.shows_name(name, pages)) or (
            not inspect.ismodule(value) and shown.shows_path(name, pages)
        ):
            found[name] = _signature(value)
            if inspect.isclass(value) and _ours(value):
                classes.setdefault(value, name)
    for cls, name in classes.items():
        above = [members(base, False).items() for base in cls.__mro__[1:] if base in classes]
        for key, text in members(cls, False).items():
            if shown.shows_member(key, pages) and not any((key, text) in one for one in above):
                found[f"{name}.{key}"] = text
    return found


def public_api():
    # A test of the manual requires it to show every command and flag.
    return commands(app) | shown_api(public_names(), shown.pages())


def _parameters(signature):
    """Read back what `_spell` wrote."""
    given = ast.parse(f"def f{signature}: ...").body[0].args
    positional = [(arg, Parameter.POSITIONAL_ONLY) for arg in given.posonlyargs]
    positional += [(arg, Parameter.POSITIONAL_OR_KEYWORD) for arg in given.args]
    named = [*positional, *((arg, Parameter.KEYWORD_ONLY) for arg in given.kwonlyargs)]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    found = [
        Parameter(arg.arg, kind, default=ast.unparse(default) if default else Parameter.empty)
        for (arg, kind), default in zip(named, defaults, strict=True)
    ]
    variadic = zip((given.vararg, given.kwarg), _VARIADIC, strict=True)
    return found + [Parameter(arg.arg, kind) for arg, kind in variadic if arg]


def is_compatible(old, new):
    """Say whether every call that suited the old signature means the same to the new one."""
    if not (old and new):
        return old == new
    unmatched = _parameters(new)
    positional = [p for p in unmatched if p.kind in _POSITIONAL]
    for i, then in enumerate(_parameters(old)):
        if then.kind in _VARIADIC:
            options = [p for p in unmatched if p.kind == then.kind]
        else:
            options = positional[i : i + 1] if then.kind in _POSITIONAL else unmatched
            if then.kind != Parameter.POSITIONAL_ONLY:
                by_name = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
                options = [p for p in options if p.name == then.name and p.kind in by_name]
        if not options or then.default not in (Parameter.empty, options[0].default):
            return False
        unmatched = [p for p in unmatched if p is not options[0]]
    return all(p.default is not Parameter.empty or p.kind in _VARIADIC for p in unmatched)


def broken(promised, present):
    """Return a sentence for each promised name that is gone or has changed incompatibly."""
    return {
        name: f"{name}{old} " + (f"became {name}{present[name]}" if name in present else "is gone")
        for name, old in promised.items()
        if not (name in present and is_compatible(old, present[name])) and not lacks_its_extra(name)
    }


def extended(promised, present):
    """Return the promises with all that is new, and with the broken ones as they were."""
    return promised | present | {name: promised[name] for name in broken(promised, present)}


def read(path=RECORD):
    """Return the record. An indented line is a member of the last line that is not."""
    found, owner = {}, ""
    for line in path.read_text("utf-8").splitlines():
        name, bracket, rest = line.partition("(")
        if name.startswith(" "):
            found[owner + name.strip()] = bracket + rest
        else:
            found[owner := name] = bracket + rest
    return found


def write(promised, path=RECORD):
    lines, owner = [], ""
    for name in sorted(promised, key=lambda name: name.split(".")):
        parent, _, member = name.rpartition(".")
        if owner and parent == owner and owner.rpartition(".")[2][0].isupper():
            lines.append(f" .{member}{promised[name]}\n")
        else:
            lines.append(f"{name}{promised[name]}\n")
            owner = name
    path.write_text("".join(lines), "utf-8", newline="\n")


if __name__ == "__main__":
    write(extended(read(), public_api()))
    sys.exit("\n".join(broken(read(), exported_api()).values()) or None)

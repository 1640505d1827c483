"""Check that the built manual shows every page and public name, and needs no network."""

import inspect
import re
import sys
from pathlib import Path

from tests.contract.discovery import public_names


def faults(html: str) -> list[str]:
    links = re.findall(r'(?:src|<link [^>]*href)="((?:https?:)?//[^"]*)', html)
    found = [f"The manual loads {link} from the network." for link in sorted(set(links))]
    anchors = set(re.findall(r'<h\d id="occamkit\.([\w.]+)"', html))
    for name, value in public_names():
        # rl.batch.LSPI is shown as rl.LSPI.
        shorter = re.sub(r"(?<=\.)\w+\.", "", name)
        if not inspect.ismodule(value) and not anchors & {name, shorter}:
            found.append(f"The API reference lacks {name}.")
    return found


def unlisted(docs: Path, config: Path) -> list[str]:
    """Zensical builds a page that the navigation omits, and nothing then leads to it."""
    listed = set(re.findall(r"[\w./-]+\.md", config.read_text(encoding="utf-8")))
    pages = {page.relative_to(docs).as_posix() for page in docs.rglob("*.md")}
    return [f"{config} does not list {page}." for page in sorted(pages - listed)]


if __name__ == "__main__":
    html = "".join(page.read_text(encoding="utf-8") for page in Path(sys.argv[1]).rglob("*.html"))
    sys.exit("\n".join(faults(html) + unlisted(Path("docs"), Path("mkdocs.yml"))) or 0)

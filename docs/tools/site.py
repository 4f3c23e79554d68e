"""MkDocs hooks, which add to the site what does not stand in docs/ as Markdown."""

import ast
import re
from pathlib import Path

from mkdocs.structure.files import File

from docs.tools import api_reference, command_reference

ROOT = Path(__file__).parents[2]
FILLED_IN = {"reference.md": api_reference.fill, "commands.md": command_reference.fill}

# From where a link leads in the repository to where it leads in the site.
LINKS = {
    r"docs/": "",
    r"(\.\./)?CHANGELOG\.md": "changelog.md",
    r"(\.\./)?LICENSE": "licence.md",
    r"\.\./README\.md": "index.md",
    r"(\.\./)?examples/(\w+)\.py": r"examples.md#\2py",
    r"(\.\./)?examples/?(?=\))": "examples.md",
}


def on_config(config):
    pages = sorted((ROOT / "docs" / "benchmarks").glob("*.md"))
    config.nav.append({"Benchmarks": [f"benchmarks/{page.name}" for page in pages]})


def on_files(files, config):
    pages = {
        "index.md": read("README.md"),
        "changelog.md": read("CHANGELOG.md"),
        "licence.md": f"# Licence\n\n{read('LICENSE')}",
        "examples.md": examples(),
    }
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown, page, **_):
    if fill := FILLED_IN.get(page.file.src_uri):
        page.meta["search"] = {"boost": 0.02}  # a guide is the better first answer
        return fill(markdown)
    for source, target in LINKS.items():
        markdown = re.sub(rf"(?<=\]\(){source}", target, markdown)
    return markdown.replace("```python\n>>>", "```pycon\n>>>")


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def examples():
    """One page with every example program, each after its docstring."""
    parts = ["# Example programs", "These are in the folder `examples` of a clone."]
    for path in sorted((ROOT / "examples").glob("*.py")):
        source = read(path)
        module = ast.parse(source)
        code = "\n".join(source.splitlines()[module.body[0].end_lineno :]).strip()
        parts += [f"## {path.name}", ast.get_docstring(module), f"```python\n{code}\n```"]
    return "\n\n".join(parts)

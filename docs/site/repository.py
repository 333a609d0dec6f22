"""MkDocs hooks that bring the README, the changelog and the configs into the site.

Pages are written to be read in the repository, so their links are turned into the site's here.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
CONFIGS = [path.relative_to(ROOT).as_posix() for path in sorted(ROOT.glob("configs/**/*.toml"))]
PAGE_OF = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"} | {path: f"{path}.md" for path in CONFIGS}
SOURCE_OF = {page: source for source, page in PAGE_OF.items()}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, page in PAGE_OF.items():
        text = (ROOT / source).read_text("utf-8")
        content = f"# {source}\n\n```toml\n{text}```\n" if source in CONFIGS else text
        files.append(File.generated(config, page, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    uri = page.file.src_uri
    folder = posixpath.dirname(SOURCE_OF.get(uri, f"docs/{uri}"))

    def relinked(link: re.Match[str]) -> str:
        source = posixpath.normpath(posixpath.join(folder, link[0]))
        return posixpath.relpath(PAGE_OF.get(source, source.removeprefix("docs/")), posixpath.dirname(uri) or ".")

    markdown = re.sub(r"(?<=\]\()[\w./-]+(?=[)#])", relinked, markdown)
    # In a table, GitHub needs a bar in code escaped, and Python-Markdown would show the backslash.
    return re.sub(r"`[^`\n]+`", lambda code: code[0].replace(r"\|", "|"), markdown)

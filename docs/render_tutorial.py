"""Runs examples/tutorial.py as a notebook, and writes it with its results as docs/tutorial.md."""

import base64
import shutil
from pathlib import Path

import jupytext
import nbclient

DOCS = Path(__file__).parent
PICTURES = DOCS / "tutorial"
NOTICE = "<!-- Made by `make tutorial-page`. Edit examples/tutorial.py instead. -->"


def main() -> None:
    notebook = jupytext.read(DOCS.parent / "examples/tutorial.py")
    nbclient.execute(notebook, kernel_name="python3")
    shutil.rmtree(PICTURES, ignore_errors=True)
    PICTURES.mkdir()

    parts, pictures = [NOTICE], 0
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source.replace("](../docs/", "]("))
            continue
        code = f"```python\n{cell.source}\n```"
        if "drawing" in cell.metadata.get("tags", ()):
            code = f"<details><summary>Drawing code</summary>\n\n{code}\n\n</details>"
        parts.append(code)
        if printed := "".join(output.text for output in cell.outputs if output.get("name") == "stdout"):
            parts.append(f"```text\n{printed}```")
        for output in cell.outputs:
            if "image/png" in output.get("data", {}):
                pictures += 1
                name = f"{pictures:02}.png"
                (PICTURES / name).write_bytes(base64.b64decode(output.data["image/png"]))
                parts.append(f"![{cell.metadata['title']}](tutorial/{name})")
    (DOCS / "tutorial.md").write_text("\n\n".join(parts) + "\n", "utf-8")


if __name__ == "__main__":
    main()

"""Prepares the docstrings for the site's reference."""

import re
import textwrap

import griffe

# The public methods of the classes in each module or package. The longest name that fits counts.
PUBLIC_METHODS = {
    "zoo": "",
    "zoo.layers.attention": "attend empty_cache keys_values",
    "zoo.models": """adapt add_tokens align alternatives attention compile embed evaluate explain export
        export_to_transformers extend_vocabulary fit from_preset generate generate_preprocess hidden_states languages
        parse perplexity quantize sample save_to_preset score search train_on_batch transcribe translate""",
    "zoo.models.backbones": "decode enable_lora encode load_lora_weights save_lora_weights start step unrolled",
    "zoo.tokenizers": "detokenize id_to_token learn tokenize",
    "zoo.trees": "from_string tagged words",
}
SECTION = re.compile(r"^(Args|Call arguments|Example):\n((?: {4}.*\n?|\n(?= {4}))+)", re.MULTILINE)


def as_markdown(section: re.Match[str]) -> str:
    """Google's style has no "Call arguments", and no line for several arguments at once. Ours has both."""
    title, body = section[1], textwrap.dedent(section[2]).rstrip()
    if title == "Example":
        return f"```pycon\n{body}\n```\n"
    items = re.sub(r"^([\w*, ]+?): ", r"- `\1`: ", re.sub(r"\n +", " ", body), flags=re.MULTILINE)
    return f"**{'Arguments' if title == 'Args' else title}**\n\n{items}\n"


class Reference(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            text = SECTION.sub(as_markdown, obj.docstring.value)
            obj.docstring.value = re.sub(r"docs/(\w+)\.md", r"[the manual](\1.md)", text)

    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        is_a_record = "dataclass" in cls.labels or "NamedTuple" in map(str, cls.bases)
        package = max(filter(cls.path.startswith, PUBLIC_METHODS), key=len)
        public = {"__init__", *PUBLIC_METHODS[package].split()}
        for name, member in list(cls.members.items()):
            is_a_field = is_a_record and "instance-attribute" in member.labels
            if name not in public and not is_a_field:
                del cls.members[name]

import json
import shutil

import pytest
import transformers

from tests.support.peers import randomised


@pytest.fixture
def make_marian(data, tmp_path):
    """Writes a small checkpoint with the real tokenizer and config, and every weight perturbed."""

    def make(separate_vocabularies=False, **changes):
        folder = shutil.copytree(data / "opus-mt-tc-big-fr-en", tmp_path / "marian", copy_function=shutil.copyfile)
        folder.chmod(0o755)
        sizes = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 24, "decoder_ffn_dim": 40}
        sizes |= {"encoder_attention_heads": 4, "decoder_attention_heads": 2}
        if separate_vocabularies:
            pieces = json.loads((folder / "vocab.json").read_text("utf-8"))
            swapped = [piece for piece in pieces if piece not in ("</s>", "<pad>")]
            pieces |= dict(zip(swapped, [pieces[piece] for piece in reversed(swapped)], strict=True))
            (folder / "target_vocab.json").write_text(json.dumps(pieces))
            text_config = json.loads((folder / "tokenizer_config.json").read_text()) | {"separate_vocabs": True}
            (folder / "tokenizer_config.json").write_text(json.dumps(text_config))
            changes["share_encoder_decoder_embeddings"] = False
        config = transformers.MarianConfig.from_pretrained(folder, **sizes | changes)
        model = randomised(transformers.MarianMTModel(config).float())
        model.save_pretrained(folder)
        return folder, model, transformers.MarianTokenizer.from_pretrained(folder)

    return make

"""Some published weights make values beyond float16's 65,504, and every result is then NaN."""

from typing import Any

import numpy as np
from keras import ops

from zoo.errors import ConfigError


def check_fits_float16(backbone: Any, preprocessor: Any) -> None:
    """Tries one sentence. A model that overflows only now and then fails later, in the search or the loss."""
    if backbone.compute_dtype != "float16" or preprocessor is None or not preprocessor.tokenizer.has_vocabulary:
        return
    inputs = backbone.smallest_inputs()
    if not backbone.architecture.source_embedding:
        (ids,) = preprocessor.encode_sources(["Good morning."])
        source = np.array([ids[: backbone.architecture.length_limit]], "int32")
        for prefix, token_ids in zip(backbone.architecture.input_prefixes, (source, source[:, :1] * 0), strict=False):
            inputs |= {f"{prefix}token_ids": token_ids, f"{prefix}padding_mask": np.ones(token_ids.shape, bool)}
    hidden = backbone.last_output(inputs)
    if not ops.all(ops.isfinite(hidden)):
        raise ConfigError(
            "These weights overflow float16, as Flan-T5's do. Use bfloat16, which has float32's range: "
            '--precision=bfloat16, or in Python dtype="mixed_bfloat16".'
        )

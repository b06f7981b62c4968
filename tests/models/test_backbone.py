import numpy as np
import pytest
import torch

from tests.support import reference
from tests.support.models import array, backbone, gradient_of, id_batch, searched, translator
from zoo.errors import ConfigError
from zoo.models import TransformerBackbone, Translator


def _torch_layer(block, kind):
    def matrix(layer):
        return array(layer.kernel).T

    state, attentions = {}, {"self_attn": "self_attention", "multihead_attn": "cross_attention"}
    attentions = {theirs: ours for theirs, ours in attentions.items() if hasattr(block, ours)}
    for theirs, ours in attentions.items():
        attention = getattr(block, ours)
        parts = (attention.query, attention.key, attention.value)
        state[f"{theirs}.in_proj_weight"] = np.concatenate([matrix(part) for part in parts])
        state[f"{theirs}.in_proj_bias"] = np.concatenate([array(part.bias) for part in parts])
        state[f"{theirs}.out_proj.weight"] = matrix(attention.combine)
        state[f"{theirs}.out_proj.bias"] = array(attention.combine.bias)
    for name, layer in {"linear1": block.feed_forward.expand, "linear2": block.feed_forward.contract}.items():
        state[f"{name}.weight"], state[f"{name}.bias"] = matrix(layer), array(layer.bias)
    for number, name in enumerate([*attentions.values(), "feed_forward"], start=1):
        norm = getattr(block, f"{name}_norm")
        state[f"norm{number}.weight"], state[f"norm{number}.bias"] = array(norm.gamma), array(norm.beta)
    layer = kind(16, 2, 24, dropout=0.0, layer_norm_eps=1e-6, batch_first=True)
    layer.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
    return layer


def test_outputs_and_gradients_equal_torchs_transformer_layers():
    ours = backbone(num_layers=2)
    inputs, labels, weights = id_batch()
    table = torch.tensor(array(ours.token_embedding.embeddings), requires_grad=True)
    source_padding, target_padding = (torch.tensor(~inputs[f"{side}_padding_mask"]) for side in ("encoder", "decoder"))
    memory, hidden = (
        table[ids] * 4 + torch.tensor(reference.sinusoids(ids.shape[1], 16)).float()
        for ids in (torch.tensor(inputs[f"{side}_token_ids"]) for side in ("encoder", "decoder"))
    )
    for block in ours.encoder.blocks:
        memory = _torch_layer(block, torch.nn.TransformerEncoderLayer)(memory, src_key_padding_mask=source_padding)
    for block in ours.decoder.blocks:
        hidden = _torch_layer(block, torch.nn.TransformerDecoderLayer)(
            hidden,
            memory,
            tgt_mask=torch.ones(6, 6, dtype=torch.bool).triu(1),
            tgt_key_padding_mask=target_padding,
            memory_key_padding_mask=source_padding,
        )
    outputs = ours(inputs)
    np.testing.assert_allclose(array(outputs["encoder_sequence_output"]), memory.detach(), atol=1e-5)
    np.testing.assert_allclose(array(outputs["decoder_sequence_output"]), hidden.detach(), atol=1e-5)

    # The table is read first and last, so its gradient has been through every layer.
    wanted = torch.tensor(np.where(np.eye(30)[labels], 0.9, 0.1 / 29))
    losses = -(wanted * (hidden @ table.T).log_softmax(-1)).sum(-1)
    losses[~target_padding].mean().backward()
    model = Translator(ours)
    gradient = gradient_of(model, lambda: model.train_on_batch(inputs, labels, weights))
    assert model.weights[0] is ours.token_embedding.embeddings
    np.testing.assert_allclose(gradient[: 30 * 16].reshape(30, 16), table.grad, atol=1e-5)


@pytest.mark.parametrize("variant", reference.VARIANTS)
def test_each_option_follows_its_formula_with_and_without_the_cache(variant):
    model = translator({"length_penalty": 9.0}, **reference.VARIANTS[variant])  # so that hypotheses are long
    assert model.count_params() == model.backbone.architecture.parameters
    inputs, _, _ = id_batch(source_length=9, target_length=9)
    logits = array(model(inputs))
    for row in range(3):
        source, target = (
            inputs[f"{side}_token_ids"][row][inputs[f"{side}_padding_mask"][row]] for side in ("encoder", "decoder")
        )
        np.testing.assert_allclose(
            logits[row, : len(target)], reference.logits(model.backbone, source, target), atol=2e-5
        )

    for source, found in searched(model, ["forty-three", "two hundred eight"], n_best=2):
        for hypothesis in found:
            assert len(hypothesis.ids) > 3
            expected = reference.log_prob(model.backbone, source, hypothesis.ids, start_id=2)
            assert hypothesis.log_prob == pytest.approx(expected, abs=1e-4)


def test_padding_and_future_tokens_change_no_output():
    model, (inputs, _, _) = backbone(), id_batch()
    inputs["decoder_padding_mask"][0, 1] = False  # a hole, not only a tail
    changed = {name: value.copy() for name, value in inputs.items()}
    for side in ("encoder", "decoder"):
        changed[f"{side}_token_ids"][~inputs[f"{side}_padding_mask"]] = 17
    changed["decoder_token_ids"][:, 4:] = 5
    before, after = (array(model(x)["decoder_sequence_output"]) for x in (inputs, changed))
    real = inputs["decoder_padding_mask"][:, :4]
    np.testing.assert_array_equal(before[:, :4][real], after[:, :4][real])
    assert not np.allclose(before[0, 4:], after[0, 4:])


def test_initial_weights_have_the_stated_sizes():
    model = TransformerBackbone(vocabulary_size=500, num_layers=1, hidden_dim=64, intermediate_dim=192)
    block = model.decoder.blocks[0]
    assert array(model.token_embedding.embeddings).std() == pytest.approx(64**-0.5, rel=0.03)
    for layer, limit in [
        (block.cross_attention.query, (6 / 128) ** 0.5),
        (block.cross_attention.combine, (6 / 128) ** 0.5 / 4),
        (block.feed_forward.contract, (6 / 256) ** 0.5 / 4),
    ]:
        assert np.abs(array(layer.kernel)).max() == pytest.approx(limit, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hiden_dim": 8}, "Did you mean hidden_dim"),
        ({"num_heads": 7}, "does not divide"),
        ({"dropout": 1.0}, "below 1"),
        ({"num_layers": 2.5}, "whole number"),
        ({"position_encoding": "rope"}, "'rotary'"),
        ({"decoder_hidden_dim": 256}, "share_embeddings=False"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ConfigError, match=message):
        TransformerBackbone(**options)

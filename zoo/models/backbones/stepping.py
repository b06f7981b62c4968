"""What the backbones with a decoder share: logits, and decoding one token at a time."""

from keras import ops

from zoo.backends import Tensor
from zoo.errors import ConfigError
from zoo.layers import Decoder, TiedEmbedding
from zoo.layers.cache import DecoderState, KeysValues
from zoo.models.backbones.base import Backbone


class SteppingBackbone(Backbone):
    decoder: Decoder
    decoder_embedding: TiedEmbedding

    def logits(self, hidden: Tensor) -> Tensor:
        return self.decoder_embedding(hidden, reverse=True)

    def read(self, token_ids: Tensor, padding_mask: Tensor) -> tuple[list[KeysValues], Tensor]:
        """The keys and values that each block of the decoder needs of a source or a prompt, and their mask."""
        raise NotImplementedError

    def start(self, token_ids: Tensor, padding_mask: Tensor, *, length: int, beams: int = 1) -> DecoderState:
        """Reads the sources, and gives the first state of `step`, with room for `length` steps.

        For a decoder alone they are the prompts without their last tokens, which the first step reads.
        """
        self.architecture.check_length(length + ((token_ids.shape[1] or 0) if self.stacks == "decoder" else 0))
        read, mask = self.read(ops.convert_to_tensor(token_ids), ops.cast(padding_mask, "bool"))
        return self.decoder.start(read, mask, rows=ops.shape(mask)[0], length=length, beams=beams)

    def step(self, tokens: Tensor, state: DecoderState, parents: Tensor = None) -> tuple[Tensor, DecoderState]:
        """Reads one token for each beam, `(batch, beams)`. Gives the next token's logits, and the next state.

        `parents` names the beam that each one goes on from; by default that is itself. Use each state only once.
        """
        if None not in (given := tokens.shape[1], beams := state.ancestors.shape[1]) and given != beams:
            raise ConfigError(f"step takes one token for each of the state's {beams} beams, but got {given}.")
        hidden, state = self._decoder_step(tokens, state, parents)
        return self.logits(hidden), state

    def _decoder_step(self, tokens: Tensor, state: DecoderState, parents: Tensor) -> tuple[Tensor, DecoderState]:
        return self.decoder.step(self.decoder_embedding(tokens), state, parents)

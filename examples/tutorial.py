# %% [markdown]
# # The Transformer, step by step
#
# In this tutorial you build the model of "Attention Is All You Need" (Vaswani et al. 2017), train it, and look inside
# it. You write each of the paper's formulas in a few lines of NumPy, see a picture of it, and check that the zoo's
# layer computes the same numbers. At the end you load a trained preset into the model that you built, and translate
# real sentences with your own beam search.
#
# You need Python, NumPy, and an idea of what a neural network is. You need no GPU and no download. To run it, in a
# clone:
#
# ```sh
# pip install ".[plot]" jupytext jupyterlab
# jupytext --to notebook examples/tutorial.py
# jupyter lab examples/tutorial.ipynb
# ```
#
# It also runs as a script: `python examples/tutorial.py`. That opens each picture in a window, if you have a display.
# Set `KERAS_BACKEND` to `tensorflow`, `jax` or `torch` first, if you have a preference. Section numbers in brackets,
# such as (§3.2), are the paper's.

# %%
import keras
import matplotlib.pyplot as plt
import numpy as np
from keras import ops

import zoo
from zoo.layers import Decoder, Encoder, EncoderBlock, MultiHeadAttention, SinusoidalPositions, TiedEmbedding
from zoo.optimization import InverseSquareRootSchedule, SmoothedCrossEntropy
from zoo.tokenizers import SubwordTokenizer

EPOCHS = 5
PAIRS_PER_EPOCH = 9600

keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
numpy = ops.convert_to_numpy  # a tensor of any backend, as a NumPy array

# %% Helpers for the pictures tags=["drawing"]
plt.rcParams.update({"font.size": 9, "axes.titlesize": 10, "figure.constrained_layout.use": True})
BLUE, ORANGE, GREEN, GREY = "#cfe2f5", "#fddcb5", "#d3ecd0", "#eeeeee"


def panels(count, width, height):
    return plt.subplots(1, count, figsize=(width, height))[1]


def heat_map(ax, values, title, rows=(), columns=(), **style):
    image = ax.imshow(values, **{"cmap": "Blues", "vmin": 0, "vmax": 1} | style)
    ax.set_title(title)
    ax.set_yticks(range(len(rows)), rows)
    ax.set_xticks(range(len(columns)), columns, rotation=90)
    return image


def box(ax, x, y, text, colour, **style):
    frame = {"boxstyle": "round,pad=0.4", "facecolor": colour, "edgecolor": "grey"}
    return ax.text(x, y, text, ha="center", va="center", bbox=frame, **style)


# %% [markdown]
# ## The task
#
# The paper's base model learned English to German in 12 hours on eight GPUs. We have a few minutes on a CPU, so we
# take a small corner of the same task: numbers, written in words.
#
# It is still translation. German writes a number as one long word, so the model must work with parts of words. German
# also says "two-and-forty" for "forty-two", so the model must change their order.

# %%
ENGLISH = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()
GERMAN = """null ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn
    siebzehn achtzehn neunzehn zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig""".split()
WORDS = dict(zip([*range(20), *range(20, 100, 10)], zip(ENGLISH, GERMAN, strict=True), strict=True))


def spell(number):
    """A number below a million, in English and in German."""
    if number in WORDS:
        return WORDS[number]
    if number < 100:
        tens, ones = WORDS[number - number % 10], WORDS[number % 10]
        return f"{tens[0]} {ones[0]}", f"{ones[1]}und{tens[1]}"
    size, english, german = (1000, "thousand", "tausend") if number >= 1000 else (100, "hundred", "hundert")
    count = spell(number // size)
    rest = spell(number % size) if number % size else ("", "")
    return f"{count[0]} {english} {rest[0]}".strip(), f"{count[1]}{german}{rest[1]}"


def pair(number):
    english, german = spell(number)
    return english, german + "s" if german.endswith("ein") else german  # a final one is "eins"


# Numbers of one to six digits, without repeats. The model never trains on the test pairs.
numbers = rng.permutation(np.unique(rng.integers(0, 10 ** rng.integers(1, 7, size=20_000)))).tolist()
test_numbers = [number for number in numbers if number > 100][:200]
test_pairs = [pair(number) for number in test_numbers]
train_pairs = [pair(number) for number in numbers if number not in test_numbers]

print(len(train_pairs), "pairs to train on, such as:")
for english, german in train_pairs[:3]:
    print(f"  {english} -> {german}")

# %% [markdown]
# ## 1. Pieces
#
# A network reads numbers, so we need a *vocabulary*: a list of strings, each known by its place in the list, its *id*.
# Whole words will not do, as almost every German word here occurs only once. Single letters would make long sequences.
#
# The paper takes the middle way, *byte-pair encoding* (§5.1). Start with letters. Join the two neighbours that occur
# together most often into a new piece, and repeat until the vocabulary is full. Both languages share one vocabulary.

# %%
tokenizer = SubwordTokenizer()
tokenizer.learn([text for both in train_pairs for text in both], vocabulary_size=400)
PAD, START, END = tokenizer.pad_token_id, tokenizer.start_token_id, tokenizer.end_token_id


def pieces(ids):
    return [tokenizer.id_to_token(int(token)) for token in ids]


english, german = pair(7342)
print(pieces(tokenizer.tokenize(english)))
print(pieces(tokenizer.tokenize(german)))

# %% An English and a German number, cut into pieces tags=["drawing"]
ax = panels(1, 8, 1.9)
for y, text, colour in ((1, english, BLUE), (0, german, ORANGE)):
    ids = tokenizer.tokenize(text)
    ax.text(-0.4, y + 0.42, f'"{text}"', va="center", style="italic")
    for x, (piece, token) in enumerate(zip(pieces(ids), ids, strict=True)):
        box(ax, x, y, f"{piece}\n{token}", colour)
ax.set(xlim=(-0.5, 7), ylim=(-0.35, 1.6), title="Each text as pieces, with their ids")
ax.axis("off")
plt.show()

# %% [markdown]
# `▁` marks the start of a word. 256 of the 400 pieces stand for single bytes, so that any text can be spelt. A piece
# in a sequence is called a *token*.
#
# ### What the model reads, and what it must write
#
# A translator writes one token at a time. Each time, it reads the whole *source* and the part of the *target* that it
# has written, and predicts the next token. So each pair gives three rows of ids:
#
# - the source, followed by the end token `</s>`;
# - the decoder's input, which is the start token `<s>` followed by the target;
# - the *labels*, which are the target followed by `</s>`.
#
# The labels are the decoder's input moved one place to the left: under each token stands the one that comes next. To
# stack many pairs in one array, we fill the short rows with the id 0, the *padding*.

# %%
LENGTH = 16


def padded(rows):
    return np.array([[*row, *[PAD] * (LENGTH - len(row))] for row in rows], "int32")


def as_arrays(pairs):
    sources, targets = (tokenizer.tokenize(list(side)) for side in zip(*pairs, strict=True))
    return (
        padded([*ids, END] for ids in sources),
        padded([START, *ids] for ids in targets),
        padded([*ids, END] for ids in targets),
    )


(source,), (target,), (label,) = as_arrays([pair(742)])

# %% The source, the decoder's input and the labels tags=["drawing"]
ax = panels(1, 8, 1.7)
rows = {"source": (source, BLUE), "decoder's input": (target, ORANGE), "labels": (label, GREEN)}
for y, (name, (ids, colour)) in enumerate(rows.items()):
    ax.text(-0.7, y, name, ha="right", va="center")
    for x, piece in enumerate(pieces(ids[:8])):
        box(ax, x, y, piece, GREY if ids[x] == PAD else colour)
ax.set(xlim=(-2, 7.5), ylim=(2.5, -0.5), title="One pair, as the model gets it (the first 8 places)")
ax.axis("off")
plt.show()

# %% [markdown]
# ## 2. Masks
#
# In a Transformer, tokens get information by looking at other tokens. Two kinds of look must be forbidden (§3.2.3).
#
# 1. No token may look at padding. Otherwise a translation would depend on how much padding there happens to be.
# 2. A target token may not look at later ones. We train on all places at once, and the next token in the decoder's
#    input is the very answer that we ask for.
#
# A *mask* is a table that says what is allowed. It has a row for each token that looks, called a *query*, and a column
# for each token that is looked at, called a *key*.

# %%
source, target = source[:8], target[:8]
everything = np.ones((8, 8), bool)
causal = np.tril(everything)  # true where the key is not later than the query

encoder_mask = everything & (source != PAD)
decoder_mask = causal & (target != PAD)
cross_mask = everything & (source != PAD)

# %% The three masks tags=["drawing"]
axes = panels(3, 9, 3.3)
heat_map(axes[0], encoder_mask, "The source looks at the source", pieces(source), pieces(source), vmax=1.5)
heat_map(axes[1], decoder_mask, "The target looks at the target", pieces(target), pieces(target), vmax=1.5)
heat_map(axes[2], cross_mask, "The target looks at the source", pieces(target), pieces(source), vmax=1.5)
axes[0].set_ylabel("queries")
axes[1].set_xlabel("keys (blue is allowed)")
plt.show()

# %% [markdown]
# These are the paper's three uses of attention. The rows of padding do no harm, because the loss will ignore them.
#
# You will not have to pass masks around. The zoo's embedding marks the id 0 as padding, Keras carries that mark from
# layer to layer, and a `Decoder` is always causal.
#
# ## 3. Attention
#
# From here on, each token is a vector. Attention is a soft look-up among these vectors (§3.2.1). A token offers a
# *key*, which says what it is, and a *value*, which is what it passes on. It also has a *query*, which says what it is
# looking for.
#
# 1. Score each query against each key, by their dot product.
# 2. Give every forbidden key a score of minus a billion.
# 3. Turn each query's scores into weights that add up to 1, by a softmax.
# 4. Give each query the weighted mean of the values.
#
# That is the paper's equation 1, **softmax(QKᵀ / √d_k) V**, where d_k is the size of a key.


# %%
def softmax(scores):
    exponentials = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def attention(queries, keys, values, mask):
    scores = queries @ keys.T / np.sqrt(keys.shape[-1])
    weights = softmax(np.where(mask, scores, -1e9))
    return weights @ values, weights


queries, keys, values = rng.normal(size=(3, 8, 16))
outputs, weights = attention(queries, keys, values, causal)

# %% The four steps of attention tags=["drawing"]
axes = panels(4, 10, 2.6)
signed = {"cmap": "RdBu", "vmin": -3, "vmax": 3}
scores = queries @ keys.T / 4
heat_map(axes[0], scores, "1. Scores (red is negative)", range(8), range(8), **signed)
heat_map(axes[1], np.where(causal, scores, np.nan), "2. Later keys are hidden", range(8), range(8), **signed)
heat_map(axes[2], weights, "3. Weights: a row adds up to 1", range(8), range(8))
heat_map(axes[3], outputs, "4. Outputs: weights × values", range(8), aspect="auto", **signed)
for ax, name in zip(axes, ["key", "key", "key", "the 16 numbers of a value"], strict=True):
    ax.set_xlabel(name)
    ax.tick_params(rotation=0)
axes[0].set_ylabel("query")
plt.show()

# %% [markdown]
# The first query may see only the first key, so all of its weight goes there.
#
# ### Why divide by √d_k?
#
# A dot product adds up d_k terms, so with random vectors its size grows as √d_k. Large scores make the softmax put
# nearly all weight on one key. A small change to the scores then changes nothing, so there is almost no gradient to
# learn from. The division keeps the scores at the same size for any d_k.

# %%
sizes = [1, 4, 16, 64, 256]
scores = [np.vecdot(*rng.normal(size=(2, 500, 10, size))) for size in sizes]  # 500 rows of 10 scores
undivided = [softmax(each).max(axis=-1).mean() for each in scores]
divided = [softmax(each / np.sqrt(size)).max(axis=-1).mean() for each, size in zip(scores, sizes, strict=True)]

# %% The largest weight, with and without the division tags=["drawing"]
ax = panels(1, 5.5, 2.6)
ax.semilogx(sizes, undivided, "o-", label="QKᵀ")
ax.semilogx(sizes, divided, "o-", label="QKᵀ / √d_k")
ax.set(xlabel="d_k", ylabel="the largest of 10 weights", ylim=(0, 1), title="Without the division, one key takes all")
ax.set_xticks(sizes, sizes)
ax.minorticks_off()
ax.legend()
plt.show()

# %% [markdown]
# ### Several heads
#
# One weighted mean can follow only one thing at a time, so the paper runs several attentions side by side, called
# *heads* (§3.2.2). Three learned matrices turn each token's vector into its query, key and value. Each head takes its
# own slice of these. The heads' outputs are joined again, and a fourth matrix mixes them.
#
# Here is all of that, with the weights of the zoo's `MultiHeadAttention`. The `assert` shows that the layer does the
# same.

# %%
x = rng.normal(size=(8, 64)).astype("float32")  # 8 tokens, each a vector of 64
layer = MultiHeadAttention(num_heads=4)
from_the_layer = numpy(layer(x[None], causal=True))[0]  # layers take a batch; ours has one row


def project(projection, x):
    matrix, bias = projection.get_weights()
    return x @ matrix + bias


def multi_head_attention(layer, x, mask):
    slices = [np.split(project(one, x), layer.num_heads, axis=-1) for one in (layer.query, layer.key, layer.value)]
    heads = [attention(queries, keys, values, mask) for queries, keys, values in zip(*slices, strict=True)]
    outputs, weights = zip(*heads, strict=True)
    return project(layer.combine, np.concatenate(outputs, axis=-1)), weights


by_hand, weights = multi_head_attention(layer, x, causal)
assert np.allclose(by_hand, from_the_layer, atol=1e-3)

# %% Four untrained heads tags=["drawing"]
axes = panels(4, 9, 2.5)
for head, ax in enumerate(axes):
    heat_map(ax, weights[head], f"Head {head}", range(8), range(8))
    ax.set_xlabel("key")
    ax.tick_params(rotation=0)
axes[0].set_ylabel("query")
plt.show()

# %% [markdown]
# The same eight tokens get four different sets of weights. They are random for now. We will look again after training.
#
# ## 4. Embeddings and positions
#
# The vectors come from the *embedding* table, which has a learned row for each piece (§3.4). The paper uses one table
# three times: for the source, for the target, and backwards at the output. There, a vector's dot product with each row
# gives that piece's score, or *logit*.

# %%
table = TiedEmbedding(vocabulary_size=400, hidden_dim=64)
vectors = table(source[None])
logits = table(vectors, reverse=True)

(matrix,) = table.get_weights()
assert np.allclose(numpy(vectors)[0], matrix[source] * np.sqrt(64), atol=1e-3)  # the paper scales by √d_model
assert np.allclose(numpy(logits), numpy(vectors) @ matrix.T, atol=1e-2)
print(source.shape, "ids ->", tuple(vectors.shape[1:]), "vectors ->", tuple(logits.shape[1:]), "logits")

# %% [markdown]
# Something is missing: attention knows nothing of order. Shuffle its inputs, and you get the same outputs, shuffled.
# It could not tell "two hundred three" from "three hundred two".

# %%
order = rng.permutation(8)
in_order, _ = multi_head_attention(layer, x, everything)
shuffled, _ = multi_head_attention(layer, x[order], everything)
assert np.allclose(shuffled, in_order[order], atol=1e-4)

# %% [markdown]
# So the paper adds to each vector a pattern that depends on its position (§3.5). The pattern is made of sines and
# cosines, from fast to very slow, like the hands of a clock: **PE(pos, 2i) = sin(pos / 10000^(2i / d_model))**, and
# PE(pos, 2i + 1) is the cosine.

# %%
angles = np.arange(50)[:, None] / 10_000 ** (np.arange(0, 64, 2) / 64)
waves = np.zeros((50, 64))
waves[:, 0::2], waves[:, 1::2] = np.sin(angles), np.cos(angles)

assert np.allclose(waves, numpy(SinusoidalPositions()(ops.zeros((1, 50, 64))))[0], atol=1e-4)

# %% The sinusoids, and their dot products tags=["drawing"]
axes = panels(3, 10, 2.9)
for dimension in (4, 10, 20):
    axes[0].plot(waves[:, dimension], label=dimension)
axes[0].set(xlabel="position", title="Three of the waves", ylim=(-1.9, 1.1), yticks=[-1, 0, 1])
axes[0].legend(title="dimension", loc="lower center", ncols=3, frameon=False)
axes[1].imshow(waves, cmap="RdBu", aspect="auto")
axes[1].set(xlabel="dimension", ylabel="position", title="All of them: a row for each position")
plt.colorbar(axes[2].imshow(waves @ waves.T, cmap="Blues"))
axes[2].set(xlabel="position", ylabel="position", title="Dot products of two rows")
plt.show()

# %% [markdown]
# The last picture shows why this is useful. The dot product of two positions depends only on the distance between
# them, and attention is made of dot products.
#
# The model reads the sum of each token's embedding and its position's waves. The three `<pad>` tokens have the same
# embedding, but their sums differ. Look at the left of their rows, where the waves are fastest.

# %% Embeddings, positions and their sum tags=["drawing"]
axes = panels(3, 10, 2)
embedded, style = numpy(vectors)[0], signed | {"aspect": "auto"}
heat_map(axes[0], embedded, "Embeddings (random for now)", pieces(source), **style)
heat_map(axes[1], waves[:8], "+ positions", range(8), **style)
heat_map(axes[2], embedded + waves[:8], "= what the model reads", pieces(source), **style)
plt.show()

# %% [markdown]
# ## 5. The stacks
#
# An encoder *block* has two parts (§3.1). Attention moves information between tokens. Then a small *feed-forward*
# network works on each token alone (§3.3, equation 2).
#
# Each part is wrapped as **LayerNorm(x + Sublayer(x))**. Because of the sum, a part has to learn only a correction to
# its input, and gradients have a short way back through many blocks. The norm keeps the vectors at a steady size. In
# training, *dropout* also sets a random share of each part's output to zero, against overfitting.

# %%
block = EncoderBlock(num_heads=4, intermediate_dim=256)
from_the_block = numpy(block(x[None]))[0]


def layer_norm(norm, x):
    scale, shift = norm.get_weights()
    return (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-6) * scale + shift


def feed_forward(network, x):
    return project(network.contract, np.maximum(0, project(network.expand, x)))


attended = layer_norm(block.self_attention_norm, x + multi_head_attention(block.self_attention, x, everything)[0])
by_hand = layer_norm(block.feed_forward_norm, attended + feed_forward(block.feed_forward, attended))
assert np.allclose(by_hand, from_the_block, atol=1e-3)

# %% [markdown]
# The *encoder* is a stack of these blocks. Its output, a vector for each source token, is called the *memory*.
#
# The *decoder* is a stack too. Its self-attention is causal, and each block has a third part, *cross-attention*, whose
# queries come from the target and whose keys and values come from the memory. That is the only way in which the source
# reaches the translation.

# %% The encoder and the decoder tags=["drawing"]
ax = panels(1, 7, 5)
arrow = {"arrowstyle": "->", "color": "dimgrey", "shrinkA": 11, "shrinkB": 11}
columns = {
    0: {0: "source", 1: "embedding + positions", 2.2: "self-attention", 3.2: "feed-forward", 4.4: "memory"},
    2: {0: "target so far", 1: "embedding + positions", 2.2: "causal self-attention", 3.2: "cross-attention"}
    | {4.2: "feed-forward", 5.4: "embedding, backwards", 6.4: "logits of the next token"},
}
colours = {"embedding": GREEN, "attention": ORANGE, "feed": BLUE}
for column, parts in columns.items():
    for y, name in parts.items():
        box(ax, column, y, name, next((colour for word, colour in colours.items() if word in name), "white"))
    for below, above in zip(parts, list(parts)[1:], strict=False):
        ax.annotate("", (column, above), (column, below), arrowprops=arrow)
for column, height, name in ((0, 1.9, "encoder\nblock,\nN times"), (2, 2.9, "decoder\nblock,\nN times")):
    ax.add_patch(plt.Rectangle((column - 0.6, 1.75), 1.2, height, color=GREY, zorder=0))
    ax.text(column + (0.9 if column else -0.9), 1.75 + height / 2, name, ha="center", va="center")
ax.plot([0.23, 1, 1], [4.4, 4.4, 3.2], color="dimgrey", linewidth=1)
ax.annotate("", (1.64, 3.2), (1, 3.2), arrowprops=arrow | {"shrinkA": 0, "shrinkB": 0})
ax.text(0.62, 4.5, "keys, values", ha="center")
ax.set(xlim=(-1.3, 3.3), ylim=(-0.4, 6.8), title="The Transformer. Each part in a block has its own sum and norm.")
ax.axis("off")
plt.show()

# %% [markdown]
# This is the paper's Figure 1, and here it is as a Keras model. The paper's base model has 6 blocks in each stack, 8
# heads and a width of 512. Ours is far smaller, and needs no dropout for so regular a task.


# %%
def transformer(vocabulary_size, num_layers, num_heads, hidden_dim, intermediate_dim, dropout=0.0):
    table = TiedEmbedding(vocabulary_size, hidden_dim, mask_zero=True, name="table")
    positions = SinusoidalPositions(name="positions")
    encoder = Encoder(num_layers, num_heads, intermediate_dim, dropout=dropout, name="encoder")
    decoder = Decoder(num_layers, num_heads, intermediate_dim, dropout=dropout, name="decoder")

    source, target = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    memory = encoder(positions(table(source)))
    hidden = decoder(positions(table(target)), memory)
    return keras.Model([source, target], table(hidden, reverse=True))


model = transformer(vocabulary_size=400, num_layers=2, num_heads=4, hidden_dim=64, intermediate_dim=256)
print(f"{model.count_params():,} parameters")

# %% [markdown]
# ## 6. The loss
#
# A softmax turns the logits at each place into probabilities. The usual loss, *cross-entropy*, is minus the logarithm
# of the label's probability. It always rewards more certainty.
#
# The paper *smooths* the labels (§5.4). It asks for 90% on the right token, and spreads the other 10% over the rest. A
# model that is too sure is now punished. The paper found that this hurts perplexity, but gives better translations.


# %%
def smoothed_loss(probabilities, label, smoothing):
    wanted = np.full(len(probabilities), smoothing / (len(probabilities) - 1))
    wanted[label] = 1 - smoothing
    return -(wanted * np.log(probabilities)).sum()


loss = SmoothedCrossEntropy(label_smoothing=0.1)
logits = rng.normal(size=400).astype("float32")
by_hand = smoothed_loss(softmax(logits), 7, loss.label_smoothing)
assert np.isclose(by_hand, float(loss(np.array([7]), logits[None])), atol=1e-4)

# %% Smoothed labels, and their loss tags=["drawing"]
axes = panels(2, 8.5, 2.8)
for shift, smoothing in ((-0.2, 0), (0.2, 0.1)):
    wanted = np.where(np.arange(5) == 2, 1 - smoothing, smoothing / 4)
    axes[0].bar(np.arange(5) + shift, wanted, 0.4, label=f"smoothing {smoothing}")
    sure = np.linspace(0.3, 0.9995, 300)
    axes[1].plot(sure, [smoothed_loss(np.array([p, *[(1 - p) / 4] * 4]), 0, smoothing) for p in sure])
axes[0].set(title="What the loss asks for, among five tokens", xlabel="token (2 is right)", ylabel="probability")
axes[0].figure.legend(loc="outside lower center", ncols=2, frameon=False)
axes[1].axvline(0.9, color="grey", linestyle=":")
axes[1].set(title="With smoothing, the best answer is 0.9", xlabel="the right token's probability", ylabel="loss")
plt.show()

# %% [markdown]
# So a smoothed loss never reaches zero. With our 400 pieces, the least that it can be is about 0.92.
#
# ## 7. The schedule
#
# The optimizer is Adam, and its learning rate changes at every step (§5.3, equation 3). It first rises in a straight
# line, because large steps can wreck a model whose weights are still random. After this *warm-up* it falls as one over
# the square root of the step, so that the weights can settle. The paper warms up for 4,000 steps of 100,000. Our run
# is short, so we take 200. A short warm-up and a narrow model both raise the peak, so we multiply the curve by 0.3.
# Ours still peaks higher than the paper's, which so small a model can bear.

# %%
schedule = InverseSquareRootSchedule(hidden_dim=64, warmup_steps=200, scale=0.3)

steps = np.arange(1, 751)
rates = 0.3 * 64**-0.5 * np.minimum(steps**-0.5, steps * schedule.warmup_steps**-1.5)
assert np.allclose(rates, numpy(schedule(steps - 1)))  # Keras counts steps from 0

# %% The learning rate at each step tags=["drawing"]
axes = panels(2, 8.5, 2.6)
paper_steps = np.arange(0, 100_000, 100)
axes[0].plot(steps, rates)
axes[0].set(title="Ours", xlabel="step", ylabel="learning rate")
axes[1].plot(paper_steps, numpy(InverseSquareRootSchedule(512, warmup_steps=4000)(paper_steps)))
axes[1].set(title="The paper's base model", xlabel="step")
plt.show()

# %% [markdown]
# ## 8. Training
#
# ### One step
#
# A training step does three things:
#
# 1. It runs the model on a batch, and takes the mean loss over the tokens that are not padding.
# 2. It finds the *gradient*: for each weight, how the loss would change if that weight grew.
# 3. It moves each weight a little in the direction that lowers the loss.
#
# The second is the only thing in this tutorial that each backend writes differently.


# %%
def gradients_of(sources, targets, labels):
    weights, is_real = model.trainable_variables, labels != PAD
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        with tf.GradientTape() as tape:
            value = loss(labels, model([sources, targets]), is_real)
        return value, tape.gradient(value, weights)
    if keras.backend.backend() == "torch":
        import torch

        value = loss(labels, model([sources, targets]), is_real)
        return value.detach(), torch.autograd.grad(value, [weight.value for weight in weights])
    import jax

    def loss_of(values):
        logits, _ = model.stateless_call(values, model.non_trainable_variables, [sources, targets])
        return loss(labels, logits, is_real)

    return jax.jit(jax.value_and_grad(loss_of))([weight.value for weight in weights])


sources, targets, labels = as_arrays(train_pairs[:4])
before, gradients = gradients_of(sources, targets, labels)
for weight, gradient in zip(model.trainable_variables, gradients, strict=True):
    weight.assign(numpy(weight) - 0.05 * numpy(ops.convert_to_tensor(gradient)))
after = loss(labels, model.predict_on_batch([sources, targets]), labels != PAD)
print(f"The loss on this batch went from {float(before):.2f} to {float(after):.2f}.")

# %% [markdown]
# ### Many steps
#
# Keras's `fit` repeats that step on one batch after another. In place of our fixed 0.05 it uses Adam, which scales each
# weight's move by the size of its recent gradients, and then by the schedule. A weight of 0 for each padded place keeps
# those out of the loss and the accuracy.


# %%
def report(epoch, logs):
    print(f"epoch {epoch + 1}: loss {logs['loss']:.3f}, accuracy {logs['accuracy']:.1%}")


model.compile(
    optimizer=keras.optimizers.Adam(schedule, beta_1=0.9, beta_2=0.98, epsilon=1e-9),
    loss=loss,
    weighted_metrics=[keras.metrics.SparseCategoricalAccuracy(name="accuracy")],
)
sources, targets, labels = as_arrays(train_pairs[:PAIRS_PER_EPOCH])
history = model.fit(
    [sources, targets],
    labels,
    sample_weight=(labels != PAD).astype("float32"),
    batch_size=64,
    epochs=EPOCHS,
    verbose=0,
    callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=report)],
).history

# %% Loss and accuracy in training tags=["drawing"]
axes = panels(2, 8.5, 2.6)
epochs = [str(epoch + 1) for epoch in range(EPOCHS)]
axes[0].plot(epochs, history["loss"], "o-")
axes[0].axhline(0.92, color="grey", linestyle=":", label="the least possible")
axes[0].set(title="Loss", xlabel="epoch", ylim=(0, None))
axes[0].legend()
axes[1].plot(epochs, history["accuracy"], "o-")
axes[1].set(title="Share of next tokens that are right", xlabel="epoch", ylim=(0, 1.05))
plt.show()

# %% [markdown]
# ## 9. Greedy search
#
# In training, the decoder was always given the right beginning of the target. To translate, it must go on from its own
# output. The simplest way is *greedy*: begin with `<s>`, append the likeliest next token, and repeat until `</s>`.
#
# We try it on the 200 numbers that the model has never seen.


# %%
def next_log_probs(model, sources, prefixes):
    """The log-probability of each next token. Padding keeps the shapes the same, so Keras need not compile again."""
    logits = model.predict_on_batch([padded(sources), padded(prefixes)])
    return np.log(softmax(logits[:, len(prefixes[0]) - 1].astype("float64")))


def greedy_search(model, sources):
    prefixes = np.full((len(sources), 1), START)
    while prefixes.shape[1] < LENGTH and not (prefixes == END).any(axis=1).all():
        best = next_log_probs(model, sources, prefixes).argmax(axis=-1)
        prefixes = np.column_stack([prefixes, best])
    return [row[1 : row.index(END)] if END in row else row[1:] for row in prefixes.tolist()]


translations = tokenizer.detokenize(greedy_search(model, as_arrays(test_pairs)[0]))
right = np.mean([ours == german for ours, (_, german) in zip(translations, test_pairs, strict=True)])
for (english, _), ours in zip(test_pairs[:4], translations, strict=False):
    print(f"{english} -> {ours}")
print(f"{right:.1%} of the unseen numbers are exactly right.")

# %% The three likeliest tokens at each step tags=["drawing"]
ax = panels(1, 9, 2.4)
source, prefix = [*tokenizer.tokenize(pair(7342)[0]), END], [START]
while prefix[-1] != END and len(prefix) < 10:
    probabilities = np.exp(next_log_probs(model, [source] * 4, [prefix] * 4)[0])
    best = np.argsort(-probabilities)[:3]
    for rank, (piece, token) in enumerate(zip(pieces(best), best, strict=True)):
        box(ax, len(prefix), rank, f"{piece}\n{probabilities[token]:.3f}", GREY if rank else GREEN)
    prefix.append(best[0])
ax.set(xlim=(0.5, len(prefix) - 0.5), ylim=(2.5, -0.5), title=f'The likeliest tokens at each step: "{pair(7342)[0]}"')
ax.axis("off")
plt.show()

# %% [markdown]
# The winners have about 0.9, as label smoothing asked.
#
# ## 10. Beam search
#
# Greedy search cannot take a choice back. A token that looks best now may lead only to poor endings. *Beam search*
# keeps several beginnings alive, four in the paper (§6.1). At each step it extends each of them by every token, and
# keeps the four with the highest total log-probability. One that ends with `</s>` is set aside as finished.
#
# Every token lowers the total, so short translations would win too often. The finished ones are therefore compared
# after dividing by a *length penalty*, **((5 + length) / 6)^α**, with α = 0.6 in the paper.


# %%
def beam_search(model, source, beam_size=4, alpha=0.6):
    """The best translation's ids and log-probability, and the candidates that were kept at each step."""
    live = [([START], 0.0)] + [([START], -np.inf)] * (beam_size - 1)  # at first, only one beam counts
    best, best_score, kept = None, -np.inf, []
    for length in range(1, LENGTH + 1):
        prefixes, totals = zip(*live, strict=True)
        totals = np.array(totals)[:, None] + next_log_probs(model, [source] * beam_size, prefixes)
        live, finished = [], []
        for place in np.argsort(-totals, axis=None):  # from the best candidate down
            beam, token = divmod(int(place), totals.shape[1])
            has_ended = token == END or length == LENGTH
            (finished if has_ended else live).append(([*prefixes[beam], token], totals[beam, token]))
            if len(live) == beam_size or length == LENGTH:
                break
        kept.append(live + finished)
        for ids, total in finished:
            if (score := total / ((5 + length) / 6) ** alpha) > best_score:
                best, best_score = (ids[1:], total), score
        # A total can only fall. Stop if no live beam could win, even with the largest penalty.
        if not live or live[0][1] / ((5 + LENGTH) / 6) ** alpha < best_score:
            return *best, kept


ids, log_prob, kept = beam_search(model, [*tokenizer.tokenize(pair(342)[0]), END])
print(tokenizer.detokenize(ids), f"(log-probability {log_prob:.2f})")

# %% [markdown]
# Our model is so sure of its numbers that the beam has little to do. We will draw it in section 12, on a real sentence
# where it matters.
#
# Both of our searches run the whole model again for each token. The zoo's search encodes the source once, and keeps the
# keys and values of earlier tokens in a *cache*. That is faster, and gives the same result.
#
# ## 11. What the heads have learned
#
# A stack shows its attention weights to any function that you pass as `observe`. The decoder calls it twice in each
# block: for self-attention, and then for cross-attention.

# %%
table, positions, encoder, decoder = map(model.get_layer, ["table", "positions", "encoder", "decoder"])
source, target, label = (ids[:, : np.count_nonzero(ids)] for ids in as_arrays([pair(87_342)]))

seen = []
memory = encoder(positions(table(source)))
decoder(positions(table(target)), memory, observe=seen.append)
cross = np.array([numpy(weights)[0] for weights in seen[1::2]])
print(cross.shape, "= (blocks, heads, target tokens, source tokens)")

# %% Cross-attention in each head tags=["drawing"]
axes = plt.subplots(*cross.shape[:2], figsize=(10, 5.6), sharex=True, sharey=True, squeeze=False)[1]
for (number, head), ax in np.ndenumerate(axes):
    heat_map(ax, cross[number, head], f"Block {number}, head {head}", pieces(label[0]), pieces(source[0]))
ax.figure.supylabel("the token that is being written")
ax.figure.supxlabel("where it looks in the source")
plt.show()

# %% [markdown]
# Read a row as: "to write this German piece, the head looks at these English ones". Nobody told the model which words
# belong together, yet the weights run from the top left to the bottom right. Look for the places where they step
# backwards: to write "siebenundachtzig", a head must read "seven" before "eighty". Your heads will differ from run to
# run, and some will show no clear pattern.
#
# ## 12. A preset is the same thing
#
# `transformer_tiny_ende` is a translator that ships with the zoo. It was trained for hours, on everyday sentences. It
# holds nothing that you have not seen: we can build it with our own function, and copy its weights in.

# %%
preset = zoo.from_preset("transformer_tiny_ende")
backbone, tokenizer = preset.backbone, preset.preprocessor.tokenizer

ours = transformer(vocabulary_size=5000, num_layers=4, num_heads=4, hidden_dim=128, intermediate_dim=512)
ours.get_layer("table").set_weights(backbone.token_embedding.get_weights())
ours.get_layer("encoder").set_weights(backbone.encoder.get_weights())
ours.get_layer("decoder").set_weights(backbone.decoder.get_weights())
assert ours.count_params() == preset.count_params()

sentence = "It is your turn."
source = [*tokenizer.tokenize(sentence), END]
ids, log_prob, kept = beam_search(ours, source, alpha=preset.recipe.length_penalty)
(theirs,) = preset.search(sentence)

print(f"our greedy search:   {tokenizer.detokenize(greedy_search(ours, [source] * 4)[0])}")
print(f"our beam search:     {tokenizer.detokenize(ids)} ({log_prob:.3f})")
print(f"the preset's search: {theirs.text} ({theirs.log_prob:.3f})")
assert tokenizer.detokenize(ids) == theirs.text and np.isclose(log_prob, theirs.log_prob, atol=1e-2)

# %% The beam as a tree tags=["drawing"]
ax = panels(1, 10, 3)
places, winner = {(START,): 0}, [START, *ids]
box(ax, 0, 0, "<s>", GREEN)
for step, candidates in enumerate(kept[: len(ids)], 1):
    for rank, (prefix, total) in enumerate(sorted(candidates, key=lambda candidate: -candidate[1])[:5]):
        places[tuple(prefix)], wins = rank, prefix == winner[: step + 1]
        line = {"color": "green", "linewidth": 2} if wins else {"color": "silver"}
        ax.plot([step - 1, step], [places.get(tuple(prefix[:-1]), np.nan), rank], **line)
        box(ax, step, rank, f"{pieces(prefix)[-1]}\n{total:.1f}", GREEN if wins else GREY)
ax.set(title=f'The beam for "{sentence}", with total log-probabilities', ylim=(max(places.values()) + 0.5, -0.5))
ax.axis("off")
plt.show()

# %% [markdown]
# Each column is one step, with its best candidates on top. One that has ended with `</s>` takes no place in the beam,
# so a column may show five.
#
# Both translations are good German. The shorter one has the higher total, but this preset's α of 1.4 lets the longer
# one win. Greedy search never reaches the longer one.
#
# The paper's base model, the preset `transformer_base_ende`, is our function too:
# `transformer(37_000, 6, 8, 512, 2048, dropout=0.1)`.
#
# What a preset adds is the work around the model: its vocabulary, its training recipe, batching, the cache, and saving.
# With those, this whole tutorial is one command, `python train.py`, which trains on number words unless you give it a
# corpus.
#
# ## Things to try
#
# - In `transformer`, make `positions` a `keras.layers.Identity(name="positions")`. Which numbers go wrong now?
#   Stop before section 12, as the preset needs its positions.
# - Train with `num_heads=1`, and look at the heads again.
# - Set `label_smoothing=0`. What happens to the probabilities in the picture of greedy search?
# - Set `warmup_steps=1`. Does the model still learn?
# - Swap the two languages in `pair`.
#
# ## Where to go next
#
# - [From the paper to the code](../docs/paper.md) finds each of these formulas in the zoo's source.
# - [Training](../docs/training.md) and [Fine-tuning](../docs/finetuning.md) use your own sentences.
# - [Your own layers](../docs/extending.md) puts a new kind of attention into any preset.

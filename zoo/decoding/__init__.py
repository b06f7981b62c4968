"""From a model to its translations.

A sentence goes from a task's `translate` through `zoo.text`, which looks after its layout, to a `LineSearch`,
which turns it into ids, and to an `Engine`. Keras's engine runs `beam_search` over a `CachedStep`.
"""

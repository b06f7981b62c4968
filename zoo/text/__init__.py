"""What happens to a user's text on its way to a model and back, the same for every engine and every format.

Text comes as a `segment`, with the codes that `finding` has found in it. `pipeline` takes it through `splitting`,
`stand_ins`, the search, `placing` and `checking`.
"""

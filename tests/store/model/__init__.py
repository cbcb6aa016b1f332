"""The product's rules, written the slow and obvious way, for property tests to hold the service to.

The model is `memory`, `records`, `gate`, `world` and `tenant`, each built on the one before. `histories`
makes random steps, `situations` names the interleavings that those must reach, `subject` takes the same
steps in a real tenant, and `comparison` checks that the two agree.
"""

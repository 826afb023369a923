"""Extenders: HTTP services that filter, score, choose victims or bind, after the plugins have had their say.

Only `permission` is light. The rest is imported once a configuration has an extender to call.
"""

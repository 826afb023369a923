"""Kubernetes objects, typed and cut down to the fields that scheduling reads.

Decoding drops every field that is not declared here. That is what keeps Secrets, commands and
environment values out of all that ksched stores.
"""

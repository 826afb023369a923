"""The one exception tree."""


class KschedError(Exception):
    """Base of every error that ksched raises on purpose."""


class InputError(KschedError):
    """The caller's file, object or option is wrong. The message names the cause, and nothing was changed."""


class NotFoundError(InputError):
    """The caller named an object that does not exist."""


class PluginError(KschedError):
    """A plugin could not do its work. The attempt ends as `error`, and the pod waits out its backoff."""


class UnsupportedError(PluginError):
    """The pod uses something that ksched does not model. The attempt ends as `unsupported`, never with a guess."""

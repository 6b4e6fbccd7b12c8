"""The one error that means bad input. Any other exception is a fault of ours."""


class InputError(ValueError):
    """A file, a setting or an argument cannot be used. The message gives the cause and a remedy.

    Its words suit Python, the window and the command line alike.

    Examples
    --------
    >>> lofar.DetectionSettings(false_alarm=2)
    Traceback (most recent call last):
    halocline.errors.InputError: False-alarm rate must be at most 0.5, not 2.
    """

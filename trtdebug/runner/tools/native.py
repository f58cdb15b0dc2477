"""No checker: the program alone, with the driver's log on."""

from trtdebug.runner.tools.base import Tool


class Native(Tool):
    name = "native"
    cost = 1
    checks = ("exit-status", "reported")
    misses = ("silent",)

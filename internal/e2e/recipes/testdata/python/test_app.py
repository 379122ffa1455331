import os
import unittest
from urllib.request import urlopen


class App(unittest.TestCase):
    def test_visit(self):
        with urlopen(os.environ["APP_URL"]) as reply:
            self.assertRegex(reply.read().decode(), r"^visit \d")

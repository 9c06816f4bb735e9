import unittest


class Cases(unittest.TestCase):
    def test_equal(self):
        words = ["a"]
        self.assertEqual(["b"], words)

    @unittest.expectedFailure
    def test_known(self):
        self.fail()

    def test_parts(self):
        for number in (1, 2):
            with self.subTest(number=number):
                self.assertEqual(number, 1)

"""What one check of a project leaves for the next in the same process, as after an edit or a fix.

A file's summary stays the same object for as long as the file is unchanged, which is how all of this is known to hold.
"""

from culint.parse.summary import Summary


class CarryOver:
    def __init__(self) -> None:
        # For each word, the positions in `indexed` of the files that hold it.
        self.words: dict[str, list[int]] = {}
        self.indexed: list[Summary] = []
        self.files_searched = 0

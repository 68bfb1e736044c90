# The board's side of `stopline check` and `stopline calibrate`.

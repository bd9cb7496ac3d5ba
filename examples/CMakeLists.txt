# Short, complete programs.

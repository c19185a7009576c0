"""Terms, sentences, numbers and names: the text handling that several layers need."""

"""The kinds of artifact, one package each. `budwood.startup` lists them, and says which parts each supplies."""

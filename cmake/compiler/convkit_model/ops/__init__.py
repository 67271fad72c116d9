"""The operators, in a file for each family. ir/operator.py says what each must answer."""

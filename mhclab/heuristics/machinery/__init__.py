"""What every rule is built from: recorded comparisons, constants, arguments, decisions and compiled tables."""

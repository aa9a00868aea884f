"""The eval stage: do the skills help this model on this repository?"""

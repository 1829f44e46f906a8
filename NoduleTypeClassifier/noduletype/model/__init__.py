"""The weights: their file format, the inputs and features that they describe, their heads and their networks.

Only `networks` imports torch. Nothing here imports VTK or SimpleITK.
"""

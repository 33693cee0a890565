"""The files of a results directory, behind explicit serializers."""

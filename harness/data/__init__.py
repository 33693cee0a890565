"""From files to a `Cohort`, in one direction.

readers -> cleaning -> schema -> observations -> merge -> feature_columns -> row_selection -> loader
"""

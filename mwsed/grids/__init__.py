"""Stellar, nebular and dust tables: the Grid, its file and its builders."""

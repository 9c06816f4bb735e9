limit = "none"
int(limit)

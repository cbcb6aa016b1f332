"""JSON in and out, the same way on every protocol, and in short steps so that no request blocks the others.

In: `scanner` checks a body, `json` decodes it piece by piece, and `arguments` validates it as a request.
Out: `encoding` makes chunks of a reply, `responses` sends them, and `errors` decides what a failure reveals.
"""

"""The spam filter behind SpamAssassin's spamd protocol, for spamc, Exim and spamass-milter.

`protocol` reads requests and spells replies, `answers` decides what to reply, and `server` listens.
"""

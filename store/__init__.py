"""All reads and writes. Access rules, as-of reads, corrections and durability are enforced here."""

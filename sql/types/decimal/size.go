package decimal

// ExcessBytes estimates what the number's digits take, in memory or as text, beyond the Decimal itself.
func (d Decimal) ExcessBytes() int {
	if d.Big == nil {
		return int(d.Scale)
	}
	return int(d.Scale) + d.Big.BitLen()/3
}

package money

import "strings"

var (
	small = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
		fifteen sixteen seventeen eighteen nineteen`)
	tens   = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
	scales = strings.Fields("thousand million billion trillion quadrillion")
)

// inWords is cash_words. As in PostgreSQL, round thousands are followed by two spaces.
func inWords(cents int64) string {
	dollars, rest := magnitude(cents)/100, magnitude(cents)%100
	text := ""
	if dollars%1000 != 0 || dollars == 0 {
		text = belowThousand(dollars % 1000)
	}
	for n, scale := dollars/1000, 0; n > 0; n, scale = n/1000, scale+1 {
		if n%1000 != 0 {
			text = belowThousand(n%1000) + " " + scales[scale] + " " + text
		}
	}
	if cents < 0 {
		text = "minus " + text
	}
	text += unit(" dollar", dollars) + " and " + belowThousand(rest) + unit(" cent", rest)
	return strings.ToUpper(text[:1]) + text[1:]
}

func unit(name string, count uint64) string {
	if count == 1 {
		return name
	}
	return name + "s"
}

func belowThousand(n uint64) string {
	switch {
	case n < 20:
		return small[n]
	case n < 100 && n%10 == 0:
		return tens[n/10-2]
	case n < 100:
		return tens[n/10-2] + " " + small[n%10]
	case n%100 == 0:
		return small[n/100] + " hundred"
	case n%100 < 20:
		return small[n/100] + " hundred and " + small[n%100]
	}
	return small[n/100] + " hundred " + belowThousand(n%100)
}

package status

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/clip"
)

var formats = template.FuncMap{
	"count": formatCount, "rate": formatRate, "size": formatSize, "duration": formatDuration, "clip": excerpt,
	"anchor": anchor, "brief": formatBriefly,
	"seconds": func(s float64) string { return formatDuration(time.Duration(s * float64(time.Second))) },
	"percent": func(fraction float64) string { return fmt.Sprintf("%d%%", int(100*fraction)) },
}

// formatCount groups the digits of a number that is not negative.
func formatCount(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", formatCount(n/1000), n%1000)
}

func formatRate(perSecond float64) string {
	if perSecond > 0 && perSecond < 10 {
		return fmt.Sprintf("%.1f/s", perSecond)
	}
	return formatCount(int64(perSecond+0.5)) + "/s"
}

func formatSize(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

// formatDuration gives the two largest units at most.
func formatDuration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Millisecond:
		return "0 s"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d/time.Millisecond)
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
}

// formatBriefly gives the largest unit alone.
func formatBriefly(d time.Duration) string {
	return strings.Join(strings.Fields(formatDuration(d))[:2], " ")
}

// maxTextBytes bounds what is shown of a query, an error or an option.
const maxTextBytes = 500

func excerpt(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return clip.Bytes(text, maxTextBytes) + "…"
}

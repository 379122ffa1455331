package coreutils

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"devctl/sys/env"
)

// givenTime is the time that -r, -d or -t names, or else the present.
func (inv *invocation) givenTime() (time.Time, error) {
	given := inv.last("reference", "date", "t")
	for _, other := range []string{"reference", "date", "t"} {
		if other != given.name && inv.has(other) {
			return time.Time{}, errors.New("give only one of -r, -d and -t")
		}
	}
	zone, err := inv.zone()
	// touch needs no zone for the present, or for another file's time.
	if err != nil && (inv.tool.name == "date" || inv.has("date", "t")) {
		return time.Time{}, err
	}
	switch given.name {
	case "reference":
		info, err := inv.stat(given.value)
		if err != nil {
			return time.Time{}, fmt.Errorf("cannot read the time of '%s': %s", given.value, reason(err))
		}
		return info.ModTime().In(zone), nil
	case "t":
		when, ok := parseLayouts(given.value, zone, "200601021504", "200601021504.05", "0601021504", "0601021504.05")
		if !ok {
			return when, fmt.Errorf("invalid date '%s'; write it like '200601021504'", given.value)
		}
		return when, nil
	case "date":
		when, ok := parseDate(given.value, time.Now().In(zone))
		if !ok {
			return when, fmt.Errorf("invalid date '%s'; write it like '2030-01-31 14:00:00', '@1900000000' or '2 days ago'", given.value)
		}
		return when.In(zone), nil
	}
	return time.Now().In(zone), nil
}

// zone is the time zone that -u or the call's TZ names, or else the machine's, which comes with any error too.
func (inv *invocation) zone() (*time.Location, error) {
	name, set := env.List(inv.Env).Lookup("TZ")
	name = strings.TrimPrefix(name, ":")
	switch {
	case inv.has("utc") || name == "UTC0" || name == "Etc/UTC":
		return time.UTC, nil
	case name == "GMT":
		return time.FixedZone(name, 0), nil
	case !set || name == "/etc/localtime":
		return time.Local, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.Local, fmt.Errorf("this machine doesn't know the time zone '%s' that TZ names; use UTC, or unset TZ", name)
	}
	return zone, nil
}

// parseDate reads a point in time, then any number of steps from it, such as "+1 day" or "2 hours ago".
func parseDate(text string, now time.Time) (time.Time, bool) {
	text = strings.TrimSpace(text)
	if seconds, ok := strings.CutPrefix(text, "@"); ok {
		whole, fraction, _ := strings.Cut(seconds, ".")
		n, err := strconv.ParseInt(whole, 10, 64)
		part, partErr := time.ParseDuration(strings.TrimRight(whole, "0123456789") + "0." + fraction + "0s")
		return time.Unix(n, int64(part)), err == nil && partErr == nil
	}
	step := regexp.MustCompile(`(?i)(?:^|\s+)(?:([-+]?) ?(\d{1,9}) ?|(next|last) )(sec|second|min|minute|hour|day|week|month|year)s?( ago)?$`)
	steps := map[string]int{}
	for match := step.FindStringSubmatch(text); match != nil; match = step.FindStringSubmatch(text) {
		n := 1
		if match[2] != "" {
			n, _ = strconv.Atoi(match[2])
		}
		if (match[1] == "-" || strings.EqualFold(match[3], "last")) != (match[5] != "") {
			n = -n
		}
		steps[strings.ToLower(match[4][:3])] += n
		text = strings.TrimSuffix(text, match[0])
	}
	when, ok := now, true
	switch strings.ToLower(text) {
	case "":
		ok = len(steps) > 0
	case "now", "today":
	case "yesterday":
		steps["day"]--
	case "tomorrow":
		steps["day"]++
	default:
		when, ok = parseLayouts(text, now.Location(), dateLayouts()...)
	}
	when = when.AddDate(steps["yea"], steps["mon"], 7*steps["wee"]+steps["day"])
	seconds := int64(steps["hou"])*3600 + int64(steps["min"])*60 + int64(steps["sec"])
	return time.Unix(when.Unix()+seconds, int64(when.Nanosecond())), ok
}

// dateLayouts are ISO's forms, and those that date and git print.
func dateLayouts() []string {
	layouts := []string{time.DateOnly, "20060102", "2006/01/02", "Mon, 2 Jan 2006 15:04:05 -0700", "Mon Jan _2 15:04:05 2006 -0700", time.ANSIC}
	for _, clock := range []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700"} {
			layouts = append(layouts, time.DateOnly+clock+zone)
		}
	}
	return append(layouts, "Mon Jan _2 15:04:05 Z0700 2006", "Mon, 2 Jan 2006 15:04:05 Z0700")
}

func parseLayouts(text string, zone *time.Location, layouts ...string) (time.Time, bool) {
	// Go would take any other zone's name for UTC.
	text = strings.NewReplacer(" UTC", " Z", " GMT", " Z").Replace(text)
	for _, layout := range layouts {
		if when, err := time.ParseInLocation(layout, text, zone); err == nil {
			return when, true
		}
	}
	return time.Time{}, false
}

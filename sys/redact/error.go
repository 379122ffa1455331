package redact

// Error returns err with its text masked by mask, or nil for nil. errors.Is and
// errors.As see through it.
func Error(err error, mask func(string) string) error {
	if err == nil || mask == nil {
		return err
	}
	if masked := mask(err.Error()); masked != err.Error() {
		return maskedError{err, masked}
	}
	return err
}

type maskedError struct {
	cause error
	text  string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

// Value returns a variable's or a param's value as it may be shown.
func Value(name, value string) string {
	if value != "" && LooksSecret(name) {
		return Mask
	}
	return MaskURLs(value)
}

package services

import "devctl/sys/exactjson"

// These have the same fields, and none of the methods.
type (
	plainSpec   Spec
	plainCaller Caller
)

// MarshalJSON keeps every byte of its variables, commands and paths, UTF-8 or not.
func (s Spec) MarshalJSON() ([]byte, error) { return exactjson.Marshal(plainSpec(s)) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Spec) UnmarshalJSON(data []byte) error {
	plain, err := exactjson.Unmarshal[plainSpec](data)
	*s = Spec(plain)
	return err
}

// MarshalJSON keeps every byte, UTF-8 or not.
func (c Caller) MarshalJSON() ([]byte, error) { return exactjson.Marshal(plainCaller(c)) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Caller) UnmarshalJSON(data []byte) error {
	plain, err := exactjson.Unmarshal[plainCaller](data)
	*c = Caller(plain)
	return err
}

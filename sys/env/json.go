package env

import "devctl/sys/exactjson"

// MarshalJSON keeps every byte, UTF-8 or not.
func (l List) MarshalJSON() ([]byte, error) { return exactjson.Marshal([]string(l)) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (l *List) UnmarshalJSON(data []byte) (err error) {
	*l, err = exactjson.Unmarshal[[]string](data)
	return err
}

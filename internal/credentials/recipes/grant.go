package recipes

import "devctl/sys/exactjson"

// Encode returns the grant as data that a service's spec can carry. It holds secrets.
func (g *Grant) Encode() ([]byte, error) { return exactjson.Marshal(g) }

// DecodeGrant reads what Encode gave. It fails for a service that has no grant.
func DecodeGrant(data []byte) (*Grant, error) {
	grant, err := exactjson.Unmarshal[Grant](data)
	if err != nil {
		return nil, err
	}
	return &grant, nil
}

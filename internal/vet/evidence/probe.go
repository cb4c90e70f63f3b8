package evidence

// A Probe says what a call was testing.
type Probe struct {
	Class    string `json:"class"`
	Argument string `json:"argument"`
	Marker   string `json:"marker"`
}

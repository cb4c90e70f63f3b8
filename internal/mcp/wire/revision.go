package wire

// The published revisions. Being dates, they compare as strings.
const (
	Revision20241105 = "2024-11-05"
	Revision20250326 = "2025-03-26"
	Revision20250618 = "2025-06-18"
	// LastStateful is the newest revision that opens with initialize.
	LastStateful = "2025-11-25"
	// Stateless has no initialize, no sessions and no requests from the server.
	Stateless = "2026-07-28"
)

// Revisions lists all published revisions, newest first.
func Revisions() []string {
	return []string{Stateless, LastStateful, Revision20250618, Revision20250326, Revision20241105}
}

// The keys of _meta that carry, in the stateless revision, what initialize used to settle.
const (
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClient       = "io.modelcontextprotocol/clientInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaServer       = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// Meta returns the fields of the object's _meta.
func (o Object) Meta() Object { return o.Object("_meta") }

// SetMeta replaces the object's _meta, or removes it when meta is empty.
func (o *Object) SetMeta(meta Object) {
	if len(meta) == 0 {
		o.Set("_meta", nil)
		return
	}
	o.Set("_meta", meta.JSON())
}

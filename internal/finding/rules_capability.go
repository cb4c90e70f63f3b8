package finding

// A capability is what a server can do by design. It is never above medium.
var capabilityRules = []Rule{}

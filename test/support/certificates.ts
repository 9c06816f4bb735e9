// A vitest global set-up. Node 20 reads NODE_EXTRA_CA_CERTS at every start, which triples it, and the tests start
// thousands of Nodes that reach no other machine. Only npm is given the variable back.
const KEPT = "RINGSIDE_KEPT_CA_CERTS";

/** For the environment of a program that downloads. */
export const extraCertificates = () => ({ NODE_EXTRA_CA_CERTS: process.env[KEPT] });

export default function setAside() {
  if (process.env.NODE_EXTRA_CA_CERTS) process.env[KEPT] = process.env.NODE_EXTRA_CA_CERTS;
  delete process.env.NODE_EXTRA_CA_CERTS;
}

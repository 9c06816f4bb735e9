/** The bundler loads a C file as its text. */
declare module "*.c" {
  const text: string;
  export default text;
}

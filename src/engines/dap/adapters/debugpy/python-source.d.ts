// The bundler loads Python files as text.
declare module "*.py" {
  const text: string;
  export default text;
}

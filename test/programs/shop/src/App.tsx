import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

interface Item {
  name: string;
  price: number;
}

function App({ item }: { item: Item }) {
  const [total, setTotal] = useState(0);
  useEffect(() => console.log("%s is ready", "shop", { total }), [total]);
  function buy() {
    const next: number = total + item.price;
    setTotal(next);
  }
  return (
    <button type="button" onClick={buy}>
      {item.name}: {total}
    </button>
  );
}

const tea: Item = { name: "tea", price: 7 };
createRoot(document.getElementById("root") as HTMLElement).render(<App item={tea} />);
